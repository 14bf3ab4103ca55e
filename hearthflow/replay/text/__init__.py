"""Compiled steps that turn a block of lines into columns.

A block is an array of bytes that ends in a line break. A column of text is a pair of arrays with the start
and the end of each line's field, so nothing is copied until it is a number or a code.
"""
