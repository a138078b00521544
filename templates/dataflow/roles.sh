#!/usr/bin/env bash
# Sets up a project: the APIs, a repository for the image, and two service accounts with the least that they need.
# It keeps what exists, so run it again after a failure or for another bucket.
set -euo pipefail
source "$(dirname "$0")/settings.sh"

gcloud services enable {dataflow,compute,storage,artifactregistry,cloudscheduler}.googleapis.com
gcloud artifacts repositories describe odd --location "$REGION" &> /dev/null ||
    gcloud artifacts repositories create odd --location "$REGION" --repository-format docker
for account in "$WORKER" "$SCHEDULER"; do
    gcloud iam service-accounts describe "$account" &> /dev/null || gcloud iam service-accounts create "${account%@*}"
done

# The launcher and the workers. They can read the photos but not change them.
as_worker=(--member "serviceAccount:$WORKER" --role)
gcloud projects add-iam-policy-binding "$PROJECT" --condition None "${as_worker[@]}" roles/dataflow.worker
gcloud artifacts repositories add-iam-policy-binding odd --location "$REGION" "${as_worker[@]}" roles/artifactregistry.reader
gcloud storage buckets add-iam-policy-binding "gs://$PHOTO_BUCKET" "${as_worker[@]}" roles/storage.objectViewer
gcloud storage buckets add-iam-policy-binding "gs://$WORK_BUCKET" "${as_worker[@]}" roles/storage.objectAdmin

# The scheduler reads the template and starts jobs that run as the worker.
as_scheduler=(--member "serviceAccount:$SCHEDULER" --role)
gcloud projects add-iam-policy-binding "$PROJECT" --condition None "${as_scheduler[@]}" roles/dataflow.developer
gcloud iam service-accounts add-iam-policy-binding "$WORKER" "${as_scheduler[@]}" roles/iam.serviceAccountUser
gcloud storage buckets add-iam-policy-binding "gs://$WORK_BUCKET" "${as_scheduler[@]}" roles/storage.objectViewer
