# Example alerts for Prometheus. They assume that the scrape job is called "allot".
groups:
  - name: allot
    rules:
      - alert: AllotDown
        expr: up{job="allot"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The server does not answer, or the metrics token has ended. Running jobs carry on.
      - alert: AllotRefusesJobs
        expr: allot_healthy == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The server accepts no jobs. /healthz says why.
      - alert: AllotRestarting
        expr: changes(process_start_time_seconds{job="allot"}[30m]) > 3
        labels: {severity: warning}
        annotations:
          summary: The server keeps restarting. Read its log.
      - alert: AllotDiskFilling
        expr: allot_disk_free_bytes < 2 * allot_database_bytes or allot_disk_free_bytes / allot_disk_size_bytes < 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The data folder's disk is nearly too full for a backup. Make room, or shorten retention.
      - alert: AllotBackupOverdue
        expr: time() - allot_last_backup_timestamp_seconds > 36 * 3600
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: No backup has been taken for 36 hours.
      - alert: AllotNodeDown
        expr: allot_node_up == 0 and allot_node_drained == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.node }} is not up, and nobody drained it."
      - alert: AllotGPUsOutOfService
        expr: allot_gpus{state="out_of_service"} > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of the {{ $labels.model }} GPUs are out of service."
      - alert: AllotJobsLostToNodes
        expr: allot_attempts_ended_recently{state="node_fail"} >= 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} attempts failed in an hour through no fault of their own."
      - alert: AllotLeftPaused
        expr: allot_scheduling_paused == 1
        for: 4h
        labels: {severity: warning}
        annotations:
          summary: Scheduling has been paused for four hours.
      - alert: AllotMailStuck
        expr: time() - (allot_outbox_oldest_timestamp_seconds > 0) > 3600
        labels: {severity: warning}
        annotations:
          summary: A mail or a post has waited for an hour. The Outbox page says why.
