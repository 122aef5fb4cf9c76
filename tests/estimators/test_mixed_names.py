import numpy as np
import pandas as pd
import pytest

from mistwood import RLID3Classifier


@pytest.mark.parametrize("cells", [[0.0, 1.0], ["a", "b"]])
def test_text_and_integer_names_together_are_refused(cells):
    X, y = pd.DataFrame({"a": cells, 0: cells, 1: cells}), [0, 1]
    with pytest.raises(TypeError, match="string names"):
        RLID3Classifier().fit(X, y)
    for fitted_on in (np.asarray(X), X.rename(columns=str)):
        model = RLID3Classifier(incremental=True).fit(fitted_on, y)
        with pytest.raises(TypeError, match="string names"):
            model.predict(X[[0, "a", 1]])
        with pytest.raises(TypeError, match="string names"):
            model.partial_fit(X, y)
