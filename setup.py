from setuptools import find_packages, setup

setup(
    packages=[
        *find_packages(include=['mmdet_anyshot*']),
        'mmdet_anyshot.configs',
        'anyshot_command',
    ],
    package_dir={
        'mmdet_anyshot.configs': 'configs',
        'anyshot_command': 'mmdet_anyshot/cli/command',
    },
    package_data={
        'mmdet_anyshot': ['base_model/*', 'review/page/*', 'visualization/*.html'],
        'mmdet_anyshot.configs': ['**/*.py', '**/*.yml', '**/*.md'],
    },
)
