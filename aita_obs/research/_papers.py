"""How reports cite the two papers."""

ORDER_BOOK_PAPER = (
    'Letteri (2025), "A Comparative Analysis of Statistical and Machine Learning '
    'Models for Outlier Detection in Bitcoin Limit Order Books", arXiv:2507.14960'
)
ETP_PAPER = '"Anomaly detection in European cryptocurrency exchange-traded products"'
