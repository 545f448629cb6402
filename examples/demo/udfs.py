"""An ordinary PyFlink UDF file. udfgate serves it with no PyFlink installed."""

import joblib
import numpy as np
import pandas as pd
from pyflink.table import FunctionContext, ScalarFunction
from pyflink.table.udf import udf


class Classify(ScalarFunction):
    def open(self, context: FunctionContext) -> None:
        self.model = joblib.load(context.get_job_parameter("model", "model.joblib"))

    def eval(
        self,
        alcohol: pd.Series,
        flavanoids: pd.Series,
        color_intensity: pd.Series,
        proline: pd.Series,
    ) -> pd.DataFrame:
        chances = self.model.predict_proba(
            np.column_stack([alcohol, flavanoids, color_intensity, proline])
        )
        return pd.DataFrame(
            {
                "cultivar": self.model.classes_[chances.argmax(axis=1)],
                "confidence": chances.max(axis=1),
            }
        )


classify = udf(
    Classify(), result_type="ROW<cultivar STRING, confidence DOUBLE>", func_type="pandas"
)
