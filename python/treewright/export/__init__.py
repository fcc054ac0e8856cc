"""Compile a fitted model to other languages, each of which has a package here.

`lowering` and `ballots` turn the model into plain decisions, a language's package spells them, and
a template lays them out.
"""
