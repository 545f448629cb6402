"""Classifies text with a PyTorch model from the Hugging Face hub."""

import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from udfgate import FunctionContext, ScalarFunction, udf

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


class Sentiment(ScalarFunction):
    def open(self, context: FunctionContext) -> None:
        name = context.get_job_parameter("model", MODEL)
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.model = AutoModelForSequenceClassification.from_pretrained(name).eval()

    def eval(self, text: pd.Series) -> pd.Series:
        known = text.dropna()
        if known.empty:
            return text
        tokens = self.tokenizer(known.tolist(), padding=True, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            classes = self.model(**tokens).logits.argmax(dim=1).tolist()
        labels = [self.model.config.id2label[number] for number in classes]
        return pd.Series(labels, index=known.index).reindex(text.index)


sentiment = udf(
    Sentiment(),
    input_types=["STRING"],
    result_type="STRING",
    func_type="pandas",
    row_independent=True,
)
