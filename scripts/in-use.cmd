@echo off
rem Update real programs in the midst of a job, and roll them back.
rem   scripts\in-use [NAME ...]
setlocal
call "%~dp0venv.cmd" || exit /b 1
set PYTHONUTF8=1
set PYTHONDONTWRITEBYTECODE=
set "PYTHONPATH=%~dp0..\tests;%~dp0."
"%~dp0..\.venv-windows\Scripts\python.exe" -m proofs.in_use %*
exit /b %ERRORLEVEL%
