# For `promtool test rules`. The cluster "bad" has each fault, "good" none, and "gap" is hardly measured.
rule_files: [../../conf/prometheus/gridlog.rules.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="gridlog"}', values: 1x10 0x10 1x200}
      - {series: gridlog_pipeline_status, values: 0x10 2x10 1x200}
      - {series: 'gridlog_sample_timestamp_seconds{cluster="bad"}', values: 0x200}
      - {series: 'gridlog_sample_timestamp_seconds{cluster="good"}', values: 0+60x200}
      - {series: 'gridlog_sample_timestamp_seconds{cluster="retired"}', values: 0x200}
      - {series: 'gridlog_hosts{cluster="retired"}', values: 0x200}
      - {series: 'gridlog_hosts{cluster="bad"}', values: 100x200}
      - {series: 'gridlog_hosts{cluster="good"}', values: 100x200}
      - {series: 'gridlog_hosts_online{cluster="bad"}', values: 80x200}
      - {series: 'gridlog_hosts_online{cluster="good"}', values: 95x200}
      - {series: 'gridlog_hosts_suspect{cluster="bad"}', values: 1x200}
      - {series: 'gridlog_hosts_suspect{cluster="good"}', values: 0x200}
      - {series: 'gridlog_cores_allocated{cluster="bad"}', values: 1000x200}
      - {series: 'gridlog_cores_measured{cluster="bad"}', values: 1000x200}
      - {series: 'gridlog_cores_idle{cluster="bad"}', values: 600x200}
      - {series: 'gridlog_cores_allocated{cluster="good"}', values: 1000x200}
      - {series: 'gridlog_cores_measured{cluster="good"}', values: 800x200}
      - {series: 'gridlog_cores_idle{cluster="good"}', values: 350x200}
      - {series: 'gridlog_cores_allocated{cluster="gap"}', values: 1000x200}
      - {series: 'gridlog_cores_measured{cluster="gap"}', values: 10x200}
      - {series: 'gridlog_cores_idle{cluster="gap"}', values: 9x200}
      - {series: 'gridlog_gpus_allocated{cluster="bad"}', values: 20x200}
      - {series: 'gridlog_gpus_idle{cluster="bad"}', values: 10x200}
      - {series: 'gridlog_gpus_allocated{cluster="good"}', values: 2x200}
      - {series: 'gridlog_gpus_idle{cluster="good"}', values: 1x200}
      - {series: 'gridlog_jobs_running{cluster="bad"}', values: 100x200}
      - {series: 'gridlog_jobs_with_finding{cluster="bad",finding="stalled"}', values: 30x200}
      - {series: 'gridlog_jobs_running{cluster="good"}', values: 1000x200}
      - {series: 'gridlog_jobs_with_finding{cluster="good",finding="stalled"}', values: 30x200}
      - {series: 'gridlog_jobs_with_finding{cluster="good",finding="idle_cores"}', values: 300x200}
      - {series: 'gridlog_filesystem_metadata_operations_per_second{cluster="bad",filesystem="scratch"}', values: 200000x200}
      - {series: 'gridlog_filesystem_metadata_operations_per_second{cluster="good",filesystem="scratch"}', values: 5000x200}
    alert_rule_test:
      - {eval_time: 12m, alertname: GridlogDown, exp_alerts: []}
      - eval_time: 18m
        alertname: GridlogDown
        exp_alerts:
          - exp_labels: {severity: critical, job: gridlog}
            exp_annotations: {summary: "gridlog's server does not answer, or cannot read its store"}
      - eval_time: 18m
        alertname: GridlogPipelineCritical
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "gridlog's pipeline is in a critical state; run gridlog doctor"}
      - {eval_time: 60m, alertname: GridlogPipelineCritical, exp_alerts: []}
      - {eval_time: 60m, alertname: GridlogPipelineWarning, exp_alerts: []}
      - eval_time: 150m
        alertname: GridlogPipelineWarning
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "gridlog's pipeline has a fault; run gridlog doctor"}
      - eval_time: 150m
        alertname: GridlogClusterSilent
        exp_alerts:
          - exp_labels: {severity: critical, cluster: bad}
            exp_annotations: {summary: Nothing has been heard of bad for over 10 minutes}
      - eval_time: 150m
        alertname: GridlogHostsOffline
        exp_alerts:
          - exp_labels: {severity: warning, cluster: bad}
            exp_annotations: {summary: Only 80% of the hosts of bad are heard}
      - eval_time: 150m
        alertname: GridlogSuspectHosts
        exp_alerts:
          - exp_labels: {severity: warning, cluster: bad}
            exp_annotations: {summary: Hosts of bad do worse than their peers; run gridlog hosts --suspect}
      - eval_time: 150m
        alertname: GridlogCoresIdle
        exp_alerts:
          - exp_labels: {severity: warning, cluster: bad}
            exp_annotations: {summary: Jobs on bad leave 60% of their cores idle; run gridlog top}
      - eval_time: 150m
        alertname: GridlogGpusIdle
        exp_alerts:
          - exp_labels: {severity: warning, cluster: bad}
            exp_annotations: {summary: 50% of the allocated GPUs of bad are idle; run gridlog top --sort idle_gpus}
      - eval_time: 150m
        alertname: GridlogManyJobsStalled
        exp_alerts:
          - exp_labels: {severity: warning, cluster: bad, finding: stalled}
            exp_annotations: {summary: 30 jobs on bad have stalled; look at the file systems and the fabric}
      - eval_time: 150m
        alertname: GridlogMetadataStorm
        exp_alerts:
          - exp_labels: {severity: warning, cluster: bad, filesystem: scratch}
            exp_annotations: {summary: scratch gets 200k metadata operations a second; run gridlog top --by filesystem}
