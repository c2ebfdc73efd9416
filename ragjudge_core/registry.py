"""The lists through which features join the core.

An entry names a module, or something in one. It is imported when it is first needed, so the core
never depends on a feature, and `ragjudge --help` loads none.
"""

# Shapes of record that are not one question each, in the order in which they are tried.
READERS = [
    "ragjudge_core.features.exchange.readers:READER",
    "ragjudge_core.features.logs.readers:READER",
]

# By kind of system, a module with `problems` and `answerer`.
SYSTEMS = {
    "service": "ragjudge_core.features.remote_systems.service",
    "bedrock": "ragjudge_core.features.remote_systems.bedrock",
    "documents": "ragjudge_core.features.documents.answering",
}

# By purpose, the `runs.plan.Extension` of a job that does more than score its rows.
JOBS = {"generation": "ragjudge_core.features.generate.generation"}

# By purpose, what `ragjudge resume` does with a job in place of printing its scores.
JOB_ENDINGS = {"generation": "ragjudge_core.features.generate.commands:finish"}

# What gives people's own marks on some rows of a run, as `records.Mark` by position.
MARKS = "ragjudge_core.features.review.marks:agreed"

# What removes a feature's rows that no run needs any more, since they hang on no one run.
SWEEPS = [
    "ragjudge_core.features.topics.store:forget_unused",
    "ragjudge_core.features.review.store:forget_unused",
    "ragjudge_core.features.projects.store:forget_unused",
]

# By kind, what deletes a feature's own thing for good when the trash is emptied.
TRASHED = {"library": "ragjudge_core.features.documents.store:delete_library"}
# What shares a run's rows among machines, when the store is PostgreSQL.
QUEUE = "ragjudge_core.features.workers.distribution:distribute_run"

# The kinds of `runs.background.Work` that the server does besides runs.
BACKGROUND = [
    "ragjudge_core.features.compare.starting:Turns",
    "ragjudge_core.features.topics.topics:WaitingGroupings",
    "ragjudge_core.features.bedrock_jobs.life_cycle:ActiveJobs",
    "ragjudge_core.features.projects.schedule:Schedule",
]

# Lists of `api.endpoints.Endpoint`.
ROUTES = [
    "ragjudge_core.features.exchange.routes:ENDPOINTS",
    "ragjudge_core.features.bedrock_jobs.routes:ENDPOINTS",
    "ragjudge_core.features.projects.routes:ENDPOINTS",
]

# Each command's function, and its line of help.
COMMANDS = {
    "trend": (
        "ragjudge_core.features.projects.commands:trend",
        "Show a project's share of rows with a problem, and whether it has changed.",
    ),
    "compare": (
        "ragjudge_core.features.compare.commands:compare",
        "Compare two runs, as B minus A.",
    ),
    "rank": (
        "ragjudge_core.features.compare.commands:rank",
        "Set several systems side by side, and say which are tied for best.",
    ),
    "report": (
        "ragjudge_core.features.exchange.commands:report",
        "Write a run or a comparison as one HTML file, to send or print.",
    ),
    "export": (
        "ragjudge_core.features.exchange.commands:export",
        "Write a run's rows and scores to a file.",
    ),
    "import": (
        "ragjudge_core.features.exchange.commands:import_results",
        "Bring in a results file as a finished run.",
    ),
    "topics": (
        "ragjudge_core.features.topics.commands:topics",
        "Group a run's questions by subject, and say what to write.",
    ),
    "generate": (
        "ragjudge_core.features.generate.commands:generate",
        "Write questions and reference answers from documents.",
    ),
    "job": (
        "ragjudge_core.features.bedrock_jobs.commands:job",
        "Carry out a Bedrock evaluation job. Its s3Uri fields may be paths, from FILE's folder.",
    ),
    "erase": (
        "ragjudge_core.features.privacy.commands:erase",
        "Remove every row that holds a text, such as a customer's name, from everything.",
    ),
    "mask": (
        "ragjudge_core.features.privacy.commands:mask",
        "Mask the personal data in rows that were stored without masking.",
    ),
    "worker": (
        "ragjudge_core.features.workers.commands:worker",
        "Score rows for the servers and commands that share a PostgreSQL database.",
    ),
}
