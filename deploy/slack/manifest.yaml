# Create the app from this manifest at https://api.slack.com/apps and install it for the bot token (xoxb-).
# Socket Mode also needs an app-level token (xapp-) with connections:write, made under Basic Information.
#
# For HTTP delivery, set socket_mode_enabled to false, add `request_url: PUBLIC_URL/slack/events` under both
# event_subscriptions and interactivity, and give Orrery the signing secret instead of the app-level token.
display_information:
  name: Orrery
  description: AI agents for infrastructure
features:
  bot_user:
    display_name: orrery
  app_home:
    home_tab_enabled: false
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - chat:write
      # Follow-ups that do not mention the bot, and reading the thread it was called into.
      - channels:history
      - groups:history
      - im:history
      - mpim:history
      # Whether a conversation is shared with another organization.
      - channels:read
      - groups:read
      - im:read
      - mpim:read
      # Who is asking: their email address and user groups.
      - users:read
      - users:read.email
      - usergroups:read
settings:
  socket_mode_enabled: true
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events:
      - app_mention
      - message.channels
      - message.groups
      - message.im
      - message.mpim
  org_deploy_enabled: false
  token_rotation_enabled: false
