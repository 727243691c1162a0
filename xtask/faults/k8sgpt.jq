# Scores k8sgpt generously. It has no notion of a cause, so any result in the case that mentions the cause's name and the
# detail counts. It is not asked about Kafka.
include "score";

# Results that the lab provokes: kube-root-ca.crt is unused where there are no pods, and a node with no kubelet has no logs.
def excused: (.name | endswith("/kube-root-ca.crt")) or all(.error[]?; .Text | test("^Error .*has prevented the request"));

def score_k8sgpt($batch):
  [(.results // [])[] | select(excused | not) | (.name / "/") as $path
    | {text: ([.kind, .name, .parentObject, .error[]?.Text] | join("\n")),
       case: ({kind, name: $path[-1], namespace: (if $path[1] then $path[0] else "" end)} | case_of($batch))}] as $all
  | [$batch[] | .case as $case | select($case | startswith("kafka-") | not) | [$all[] | select(.case == $case).text] as $texts
    | {case: $case, results: ($texts | length), faults: (.expects | length),
       named: all(.expects[]; . as $e
         | any($texts[]; . as $text | any(($e.name / "|")[]; inside($text)) and test($e.detail; "i")))}];

def totals_k8sgpt:
  add | map(select(.faults > 0)) as $faults
  | "faults named \($faults | ratio(.named)), as a single result \($faults | ratio(.named and .results == .faults)), "
    + "healthy cases with a result \(map(select(.faults == 0)) | ratio(.results > 0))";
