# One image for the Flex Template's launcher, Dataflow's workers and Flink's worker pool.
# Build it from the repository's root: docker build -f templates/dataflow/Dockerfile .
FROM python:3.11-slim

# The Beam version here must equal the one in requirements.txt.
COPY --from=apache/beam_python3.11_sdk:2.79.0 /opt/apache/beam /opt/apache/beam
COPY --from=gcr.io/dataflow-templates-base/python311-template-launcher-base:latest \
    /opt/google/dataflow/python_template_launcher /opt/google/dataflow/python_template_launcher

WORKDIR /template
COPY templates/dataflow/requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt
COPY . /tmp/odd
RUN pip install --no-cache-dir --no-deps /tmp/odd && rm -r /tmp/odd && pip check

# numba keys compiled code by processor. Naming one that every cloud machine can run (AVX2) lets workers use
# the kernels compiled here, and makes their results the same on any machine type.
ENV NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES="" NUMBA_CACHE_DIR=/var/cache/odd
COPY templates/dataflow/compile-kernels.sh templates/dataflow/launcher.py ./
RUN sh compile-kernels.sh

# odd_core.machine.LIBRARY_SETTINGS, for pipelines that the odd command does not launch.
ENV OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1
ENV PILLOW_BLOCK_SIZE=67108864 ARROW_DEFAULT_MEMORY_POOL=system
# Beam's entry point would otherwise make a new environment for each worker.
ENV RUN_PYTHON_SDK_IN_DEFAULT_ENVIRONMENT=1
ENV FLEX_TEMPLATE_PYTHON_PY_FILE=/template/launcher.py
ENTRYPOINT ["/opt/apache/beam/boot"]
