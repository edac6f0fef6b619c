"""The model that reads English: all-MiniLM-L6-v2, with our low-rank changes and heads. training/train.py makes ours."""
