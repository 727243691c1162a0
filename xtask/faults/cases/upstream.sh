# A client crashes because the Service that it names is down, for want of a Secret.
pods=2
create() {
  served pricing . 'main.envFrom = [{secretRef: {name: "feed-licence"}}]'
  client quotes pricing "$NS"
}
ready() { restarted && waiting CreateContainerConfigError; }
expect Secret feed-licence 'feed-licence'
