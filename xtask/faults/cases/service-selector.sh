# The Service's selector is mistyped, and matches no pod.
create() { served reviews '.selector.app = "reveiws"'; }
ready() { up deployment/reviews; }
expect Service reviews 'reveiws'
