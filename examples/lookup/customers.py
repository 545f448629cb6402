"""Looks customers up in a database. The cache is the gateway's: see udfgate.yaml."""

import sqlite3
from pathlib import Path

from udfgate import FunctionContext, ScalarFunction, udf


class Tier(ScalarFunction):
    def open(self, context: FunctionContext) -> None:
        path = Path(context.get_job_parameter("database", "customers.db")).resolve()
        self.database = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)

    def eval(self, customer: int | None) -> str | None:
        found = self.database.execute("SELECT tier FROM customers WHERE id = ?", [customer])
        row = found.fetchone()
        return row[0] if row else None

    def close(self) -> None:
        self.database.close()


tier = udf(Tier())
