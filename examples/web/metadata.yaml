name: web
summary: Serves a related application's greeting over HTTP
description: |
  An example of the requiring side of a relation, with a running workload.
requires:
  greeting:
    interface: greeting
    limit: 1
