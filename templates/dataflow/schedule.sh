#!/usr/bin/env bash
# Has Cloud Scheduler send tag-request.json on a cron schedule: every six hours unless $SCHEDULE says otherwise.
#
# The request bounds the bill. Dataflow refuses a second running job of the same name, so rounds cannot pile up;
# only_new keeps a retrained model from redoing the archive; maxWorkers and the time limit cap each round.
set -euo pipefail
here=$(dirname "$0")
source "$here/settings.sh"

if gcloud scheduler jobs describe odd-tag --location "$REGION" &> /dev/null; then
    action=update headers=--update-headers
else
    action=create headers=--headers
fi
gcloud scheduler jobs "$action" http odd-tag \
    --location "$REGION" \
    --schedule "${SCHEDULE:-0 */6 * * *}" \
    --uri "https://dataflow.googleapis.com/v1b3/projects/$PROJECT/locations/$REGION/flexTemplates:launch" \
    --http-method POST \
    "$headers" Content-Type=application/json \
    --message-body "$(envsubst < "$here/tag-request.json")" \
    --oauth-service-account-email "$SCHEDULER" \
    --max-retry-attempts 0
