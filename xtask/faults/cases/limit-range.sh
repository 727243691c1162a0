# The container's memory limit is above the namespace's maximum.
create() {
  limit_range
  deployment renderer '' 'main.resources.limits.memory = "512Mi"'
}
ready() { refused 'maximum memory'; }
expect LimitRange container-caps '128Mi'
