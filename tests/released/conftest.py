def pytest_configure(config):
    config.addinivalue_line("markers", "slow: installs the released commit, whose machine code is compiled anew")
