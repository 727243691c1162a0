# Scoring. $batch is [{case, exclusive, expects: [{kind, name, namespace, detail}]}].

# The case with the longest name that prefixes this one, or null.
def owner($cases): . as $name | [$cases[] | select(. as $case | $name | . == $case or test("^\($case)[-._]"))] | max_by(length);

def among($alternatives): IN(($alternatives / "|")[]);
def is_cause($e):
  (.kind | among($e.kind)) and (.name | among($e.name))
  and ((.namespace // "") == $e.namespace or (.kind == "Namespace" and .name == $e.namespace));
def meets($e): (.cause | is_cause($e)) and ([.title, .evidence[]?.text] | join("\n") | test($e.detail; "i"));

# The case that an object belongs to, or null. A case that runs alone owns everything that has no namespace.
def case_of($batch):
  . as $object | [$batch[].case] as $cases
  | if (.namespace // "") != "" then .namespace | owner($cases)
    else (.name // "" | owner($cases))
      // first($batch[] | select(.exclusive or any(.expects[]; . as $e | $object | is_cause($e))).case) // null
    end;

# A report's findings above info, each with its case.
def incidents($batch): [.findings[] | select(.severity != "info") | .case = (.cause | case_of($batch))];

def score($batch):
  incidents($batch) as $all
  | {strays: [$all[] | select(.case == null)], holes: (.coverage_holes // []), cases: [
      $batch[] | .case as $case | [$all[] | select(.case == $case)] as $found
      | .findings = $found
      | .pass = (($found | length) == (.expects | length)
          and all(.expects[]; . as $e | [$found[] | select(meets($e))] | length == 1))]};

def show_finding:
  "       got \(.severity) \(.cause.kind) \(.cause.namespace // "")/\(.cause.name) [\(.check)]: \(.title)",
  (.evidence[]? | "           \(.text | gsub("\n"; " ") | .[:200])");

def show:
  (.cases[] | if .pass then "ok   \(.case)" else "MISS \(.case)",
    (.expects[] | "      want \(.kind) \(.namespace)/\(.name) matching /\(.detail)/"), (.findings[] | show_finding) end),
  (.strays[] | "note a finding outside every case", show_finding),
  (.holes[] | "note a coverage hole in \(.system): \(.what): \(.why)");

def ratio(passes): "\(map(select(passes)) | length)/\(length)";

def totals:
  [.[].cases[]] as $cases
  | "orrery: faults named \($cases | map(select(.expects != [])) | ratio(.pass)), "
    + "healthy cases left alone \($cases | map(select(.expects == [])) | ratio(.pass)), "
    + "findings outside every case \([.[].strays[]] | length)";
