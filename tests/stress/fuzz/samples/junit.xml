<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
<testsuite name="calc" tests="4">
<testcase classname="calc.Calc" name="test_add[1]" file="/tree/test_calc.py" time="0.1"/>
<testcase classname="calc.Calc" name="test_é"><failure message="1 &lt; 2">&#27;[0m<![CDATA[trace]]></failure></testcase>
<testsuite name="inner">
<testcase name="later" status="notrun"><skipped/></testcase>
<testcase name="later"><error/><system-out>text</system-out></testcase>
</testsuite>
</testsuite>
</testsuites>
