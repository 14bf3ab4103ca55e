# The image of ../Dockerfile. Put here the name under which you have pushed it.
FROM hearthflow:0.1.0

# The Supervisor's /data belongs to root. start.py reads it, and then becomes the user hearthflow.
# hadolint ignore=DL3002
USER root
COPY start.py /start.py
ENTRYPOINT ["python", "/start.py"]
