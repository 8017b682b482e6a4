"""Stands in for a library whose error quotes a patient."""

raise ValueError("could not convert 'ZQXMARK-P17' to a number")
