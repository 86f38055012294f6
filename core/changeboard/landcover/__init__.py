"""Chessboard and Checkmate."""
