"""Readers, pyramid geometry, colour, the tissue mask and the patch grid."""
