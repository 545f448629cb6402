"""The pandas kinds, giving back their one harmless argument."""

from harm import harm
from pyflink.table.udf import udaf, udf

pandas = udf(lambda column: column.map(harm), result_type="STRING", func_type="pandas")
pandas_aggregate = udaf(lambda column: harm(column[0]), result_type="STRING", func_type="pandas")
