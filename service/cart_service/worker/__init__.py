"""The training worker. DBOS decides where and when a job runs; the job's own row says how it stands.

process -> workflows -> running -> kinds    start and stop; a job as DBOS steps; each step; each kind of job
process -> heartbeat                        this worker is alive, and the jobs of a dead one go back on their queues
"""
