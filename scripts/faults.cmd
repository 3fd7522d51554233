@echo off
rem Kill each command at its changes of a file, and make them fail. Repeat it while its status is 3.
rem   scripts\faults [SCENARIO ...]
setlocal
call "%~dp0venv.cmd" || exit /b 1
set PYTHONUTF8=1
set PYTHONDONTWRITEBYTECODE=
set "PYTHONPATH=%~dp0..\tests;%~dp0."
"%~dp0..\.venv-windows\Scripts\python.exe" -m proofs.faults %*
exit /b %ERRORLEVEL%
