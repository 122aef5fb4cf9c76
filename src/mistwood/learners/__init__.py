"""How each learner makes a model from cells. Nothing here needs scikit-learn."""
