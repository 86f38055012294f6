"""From users' files to pairs on one grid."""
