# bench --agent docs/examples/one-shot.yaml --dataset sample --base-url http://localhost:8000/v1
name: one-shot
version: 1
install:
  files: [one_shot.py]
tool_calls: false
run: exec "$BUNDLE/bin/python" "$BUNDLE/files/one_shot.py" < "$TASK_FILE"
