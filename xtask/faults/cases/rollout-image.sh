# Revision 2 names an image tag that does not exist, while revision 1 still serves.
pods=2
create() {
  released storefront '' "$PROBED"
  service storefront
  k set image deployment/storefront app=localhost/busybox:2.0.1
}
ready() { waiting ImagePullBackOff; }
healed() { up deployment/storefront; }
expect Deployment storefront 'busybox:2\.0\.1'
