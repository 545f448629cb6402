"""Serve with: udfgate serve fraud.py --param model=MODEL_FILE"""

import joblib
import pandas as pd

from udfgate import FunctionContext, ScalarFunction, udf


class Score(ScalarFunction):
    """The chance that a transaction is fraud. The model raises on one that lacks a value."""

    def open(self, context: FunctionContext) -> None:
        self.model = joblib.load(context.get_job_parameter("model", "model.joblib"))

    def eval(self, amount: pd.Series, distance: pd.Series) -> pd.Series:
        features = pd.DataFrame({"amount": amount, "distance": distance})
        return pd.Series(self.model.predict_proba(features)[:, 1])


# A row's score does not depend on its batch, so no row needs to wait for one to fill.
score = udf(Score(), result_type="DOUBLE", func_type="pandas", row_independent=True)
