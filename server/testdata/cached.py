"""Notes each real call in the file that the parameter `calls` names."""

from pyflink.table.udf import ScalarFunction, TableFunction, udf, udtf


class Noting:
    def open(self, context):
        self.path = context.get_job_parameter("calls", None)

    def note(self, arguments):
        with open(self.path, "a") as calls:
            calls.write(f"{arguments!r}\n")


class Describe(Noting, ScalarFunction):
    def eval(self, *arguments):
        self.note(arguments)
        if arguments == ("bad",):
            raise ValueError("refused")
        return "|".join(map(str, arguments))


class Letters(Noting, TableFunction):
    def eval(self, word):
        self.note(word)
        if word == "bad":
            raise ValueError("refused")
        yield from word


describe = udf(Describe(), result_type="STRING")
brief = udf(Describe(), result_type="STRING")
letters = udtf(Letters(), result_types="STRING")
random = udf(Describe(), result_type="STRING", deterministic=False)
whole_batch = udf(lambda column: column, result_type="STRING", func_type="arrow")
