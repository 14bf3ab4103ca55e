"""Compiled steps that turn bytes into columns.

A block is an array of bytes that ends in a line break. A column of text is a `span` for each row: where its field
starts and ends in the block. So nothing is copied until it is a number or a code.
"""
