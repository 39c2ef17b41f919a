"""TADCompare as published (Cresswell and Dozmorov 2020): eigenvector-gap scores, and the calls made from them."""
