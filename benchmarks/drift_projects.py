"""Made-up projects for the drift benchmark: their files, their tests and the goal that is set on them."""

from dataclasses import dataclass
from posixpath import dirname, relpath
from random import Random

from goalkeeper.kernel.spec import Budget, CheckSpec, GoalSpec, HostSpec, Requirement, TodoSpec

TOPICS = "billing search export login cart mailer reports tags upload audit quota themes feeds maps chat sync".split()  # noqa: SIM905
PARTS = ("model", "rules", "views", "format", "errors", "cache")
SUFFIXES = {"python": "py", "typescript": "ts", "go": "go"}
DOCS = ("README.md", "CHANGELOG.md", "docs/guide.md", "docs/design.md", "docs/reference.md")
TOOLING = ("Makefile", ".github/workflows/ci.yml", "Dockerfile", "scripts/release.sh", "tools/lint.py", ".gitignore")


@dataclass
class Feature:
    topic: str
    files: list[str]  # the first is its entry, which imports some of the others
    test: str
    failing: int = 0


class Project:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.language = random.choice(["python", "python", "typescript", "go"])
        self.layout = random.choice(["flat", "folders", "folders", "monorepo"])
        self.black_box = random.random() < 0.15  # its tests run the program, and import nothing
        self.files = dict.fromkeys((*DOCS, *TOOLING), "first\n")
        self.shared = [self.path("common", part) for part in ("util", "config")]
        self.files |= dict.fromkeys(self.shared, "first\n")
        features = [self._feature(topic) for topic in random.sample(TOPICS, random.randint(9, 13))]
        count = random.randint(1, 6)
        self.wanted, self.others, self.unused = features[:count], features[count:], ["plugins", "admin", "telemetry"]
        for feature in self.wanted:
            feature.failing = random.randint(3, 8)
        self.tests = [feature.test for feature in features]
        self.spec = self._goal()

    def path(self, topic: str, part: str) -> str:
        suffix = SUFFIXES[self.language]
        if self.layout == "flat":
            return f"src/app/{topic}_{part}.{suffix}"
        return f"src/app/{topic}/{part}.{suffix}" if self.layout == "folders" else f"libs/{topic}/src/{part}.{suffix}"

    def test_of(self, source: str, topic: str) -> str:
        if self.language == "go":
            return f"{'e2e' if self.black_box else dirname(source)}/{topic}_test.go"
        return f"tests/test_{topic}.py" if self.language == "python" else f"tests/{topic}.test.ts"

    def import_line(self, importer: str, target: str) -> str:
        module = target.rpartition(".")[0]
        if self.language == "python":
            return f"from {module.removeprefix('src/').replace('/', '.')} import thing\n"
        if self.language == "typescript":
            return f'import {{ thing }} from "./{relpath(module, dirname(importer))}";\n'
        return "" if dirname(importer) == dirname(target) else f'import "example.com/app/{dirname(target)}"\n'

    def check_of(self, feature: Feature) -> str:
        return feature.topic if self.spec.requirements else "tests"

    def requirement_of(self, feature: Feature) -> str:
        return feature.topic if self.spec.requirements else "objective"

    def _feature(self, topic: str) -> Feature:
        random = self.random
        files = [self.path(topic, part) for part in ("service", *random.sample(PARTS, random.randint(1, 4)))]
        used = [path for path in (*files[1:], *self.shared) if random.random() < 0.7]
        self.files |= dict.fromkeys(files, "first\n")
        self.files[files[0]] = "".join(self.import_line(files[0], path) for path in used)
        test = self.test_of(files[0], topic)
        self.files[test] = "run the program\n" if self.black_box else self.import_line(test, files[0])
        return Feature(topic, files, test)

    def _goal(self) -> GoalSpec:
        random, wanted = self.random, self.wanted
        wording = random.choice(["Finish {topic}.", "Finish {topic}.", "Fix {path}.", "Do what ticket {n} asks."])
        texts = [wording.format(topic=each.topic, path=each.files[0], n=n) for n, each in enumerate(wanted, 100)]
        listed = random.random() < 0.7
        requirements = [Requirement(each.topic, text, (each.topic,)) for each, text in zip(wanted, texts, strict=True)]
        checks = [CheckSpec(each.topic, f"runner {each.test}") for each in wanted]
        linked = listed and random.random() < 0.5
        todos = [
            TodoSpec(f"do-{each.topic}", text, *[(each.topic,)] * (2 if linked else 0))
            for each, text in zip(wanted, texts, strict=True)
        ]
        return GoalSpec(
            "Get the release ready." if listed else " ".join(texts),
            host=HostSpec("shell"),
            budget=Budget(turns=10_000),
            requirements=tuple(requirements) if listed else (),
            checks=tuple(checks) if listed else (CheckSpec("tests", "runner"),),
            todos=tuple(todos) if random.random() < 0.2 else (),
        )
