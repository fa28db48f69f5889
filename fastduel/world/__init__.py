"""The compiled world, which says who arrives and casts their votes."""
