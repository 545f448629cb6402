"""Embeds text with the ONNX build of all-MiniLM-L6-v2, from the Hugging Face hub."""

import numpy as np
import onnxruntime
import pandas as pd
from huggingface_hub import hf_hub_download
from tokenizers import Padding, Tokenizer, Truncation

from udfgate import FunctionContext, ScalarFunction, udf

MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256


class Embed(ScalarFunction):
    def open(self, context: FunctionContext) -> None:
        self.tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = context.get_thread_count()
        self.model = onnxruntime.InferenceSession(
            hf_hub_download(MODEL, "onnx/model.onnx"), options
        )

    def eval(self, text: pd.Series) -> pd.Series:
        # The gateway finds the row that this is about, and fails it alone.
        if not all(value and value.strip() for value in text):
            raise ValueError("there is no text to embed")
        encoded = self.tokenizer.encode_batch(
            text.tolist(), padding=Padding(), truncation=Truncation(max_length=MAX_TOKENS)
        )
        ids = np.array([row.ids for row in encoded], np.int64)
        mask = np.array([row.attention_mask for row in encoded], np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        tokens = self.model.run(None, inputs)[0]
        # The mean of the tokens that are not padding, at length 1.
        sums = (tokens * mask[:, :, None].astype(np.float32)).sum(axis=1)
        return pd.Series(list(sums / np.linalg.norm(sums, axis=1, keepdims=True)))


embed = udf(
    Embed(),
    input_types=["STRING"],
    result_type="ARRAY<FLOAT>",
    func_type="pandas",
    row_independent=True,
)
