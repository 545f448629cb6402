# Any key of docs/configuration.md works here, except `requirements`: the image has them installed.
sources: [udfs.py]
