# Untouched upstream builds, with requirements by number. tests/test_real_builds.py holds it to docs/real-builds.md.
v1.31.4:
  passed: [1, 2, 3, 4, 5]
  failed: [6]
v1.34.3:
  passed: [1, 2, 3, 4, 5]
  failed: [6, 8]
