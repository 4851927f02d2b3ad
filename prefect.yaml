# `prefect deploy --all` registers the flows. Relative paths are from where the worker starts.
name: longmemgen

# Workers have the package installed, so there is no code to fetch.
pull: []

definitions:
  pool: &pool
    name: longmemgen

deployments:
  - name: generate
    entrypoint: longmemgen.flows.pipeline.generate
    work_pool: *pool
    parameters:
      order: { questions: 500, fillers: 1000 }

  - name: build
    entrypoint: longmemgen.flows.pipeline.build
    work_pool: *pool
    parameters:
      out: artifacts/histories/history_s.json
      settings: { preset: s }

  - name: benchmark
    entrypoint: longmemgen.flows.pipeline.benchmark
    work_pool: *pool
    parameters:
      order: { questions: 500, fillers: 1000, stand_ins: 156 }
