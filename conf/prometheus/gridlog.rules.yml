# Alert rules for gridlog's /metrics. Name this file under rule_files, and scrape as the job
# "gridlog"; see serving.md. The limits are a start: set them to what is unusual at your site.
groups:
  - name: gridlog-pipeline
    rules:
      - alert: GridlogDown
        expr: up{job="gridlog"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: gridlog's server does not answer, or cannot read its store
      - alert: GridlogPipelineCritical
        expr: gridlog_pipeline_status == 2
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: gridlog's pipeline is in a critical state; run gridlog doctor
      - alert: GridlogPipelineWarning
        expr: gridlog_pipeline_status == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: gridlog's pipeline has a fault; run gridlog doctor
      - alert: GridlogClusterSilent
        expr: time() - gridlog_sample_timestamp_seconds > 600 and gridlog_hosts > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Nothing has been heard of {{ $labels.cluster }} for over 10 minutes"

  - name: gridlog-cluster
    rules:
      - alert: GridlogHostsOffline
        expr: gridlog_hosts_online / gridlog_hosts < 0.9
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Only {{ $value | humanizePercentage }} of the hosts of {{ $labels.cluster }} are heard"
      - alert: GridlogSuspectHosts
        expr: gridlog_hosts_suspect > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "Hosts of {{ $labels.cluster }} do worse than their peers; run gridlog hosts --suspect"
      # Only what was measured can be idle, so a gap never sets these two off.
      - alert: GridlogCoresIdle
        expr: >-
          gridlog_cores_idle / gridlog_cores_measured > 0.5
          and gridlog_cores_measured >= 0.25 * gridlog_cores_allocated
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "Jobs on {{ $labels.cluster }} leave {{ $value | humanizePercentage }} of their cores idle; run gridlog top"
      - alert: GridlogGpusIdle
        expr: gridlog_gpus_idle / gridlog_gpus_allocated > 0.25 and gridlog_gpus_idle >= 4
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the allocated GPUs of {{ $labels.cluster }} are idle; run gridlog top --sort idle_gpus"
      - alert: GridlogManyJobsStalled
        expr: >-
          gridlog_jobs_with_finding{finding="stalled"} >= 10
          and gridlog_jobs_with_finding / ignoring(finding) group_left gridlog_jobs_running > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} jobs on {{ $labels.cluster }} have stalled; look at the file systems and the fabric"
      - alert: GridlogMetadataStorm
        expr: gridlog_filesystem_metadata_operations_per_second > 100000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.filesystem }} gets {{ $value | humanize }} metadata operations a second; run gridlog top --by filesystem"
