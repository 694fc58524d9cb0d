from multiprocessing import freeze_support

from mil_viewer.cli.main import main

if __name__ == "__main__":
    freeze_support()
    main()
