"""Uses BLAS and OpenMP at import and for each row."""

import numpy
from pyflink.table.udf import udf
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_info

POINTS = numpy.array([[0.0], [0.1], [9.9], [10.0]])
MODEL = KMeans(n_clusters=2, init=numpy.array([[0.0], [10.0]]), n_init=1).fit(POINTS)


@udf(result_type="INT")
def cluster(x):
    return MODEL.predict([[x]])[0]


@udf(result_type="INT")
def most_threads(_):
    numpy.ones((64, 64)) @ numpy.ones((64, 64))
    return max(pool["num_threads"] for pool in threadpool_info())
