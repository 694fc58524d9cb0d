"""Ways to train that suit many aggregators, one file each."""
