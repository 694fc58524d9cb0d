"""What the bundle's programs start from."""

import logging
import os
import sys
from multiprocessing import freeze_support

from mil_viewer.cli.main import main

if __name__ == "__main__":
    freeze_support()
    # It warns that Triton, which only compiles kernels, was left out.
    logging.getLogger("torch.utils.flop_counter").disabled = True
    if sys.platform == "linux":
        # A browser that the window starts must not load the bundle's libraries.
        os.environ["LD_LIBRARY_PATH"] = os.environ.get("LD_LIBRARY_PATH_ORIG", "")
        os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"
    main()
