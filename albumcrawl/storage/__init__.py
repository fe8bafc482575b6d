"""Records, the page ledger and the archive."""

import warnings

# pymongo's own imports warn of a deprecation that its users can do nothing about.
warnings.filterwarnings("ignore", module=r"pymongo\.ocsp_support")
