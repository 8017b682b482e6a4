# deploy/register.py fills in the variables from the hospital's settings and runs `prefect deploy`.
name: discharge

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: .

definitions:
  pool: &pool
    name: discharge
    job_variables:
      working_dir: "{{ $DEPLOY_PROJECT }}"

deployments:
  - name: weekly
    entrypoint: flows/weekly.py:weekly
    work_pool: *pool
    parameters:
      config: "{{ $DEPLOY_CONFIG }}"
    schedules:
      - slug: forecast
        cron: "{{ $DEPLOY_CRON }}"
        timezone: "{{ $DEPLOY_TIMEZONE }}"

  - name: backfill
    entrypoint: flows/backfill.py:backfill
    work_pool: *pool
    concurrency_limit: 1
    parameters:
      config: "{{ $DEPLOY_CONFIG }}"
      models: [census, baselines, paper]
