"""The training worker. DBOS decides where and when a job runs; the job's own row says how it stands.

process -> workflows -> running     start and stop; a job as DBOS steps; what each step does
process -> heartbeat                this worker is alive, and the jobs of a dead one go back on their queues
"""
