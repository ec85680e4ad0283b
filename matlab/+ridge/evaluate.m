function result = evaluate(expression, varargin)
%RIDGE.EVALUATE An element-wise expression in one pass.
%   result = ridge.evaluate(EXPRESSION, NAME, VALUE, ...) computes the expression for each element
%   of the named arrays, without temporary arrays. Their sizes expand implicitly.
%   result = ridge.evaluate(EXPRESSION, S) takes the arrays from the fields of the struct S.
%   S may have other fields too, whereas a NAME that the expression lacks is an error.
%
%   The language is that of Ridgeline's queries, with .* ./ .^ and ~= as other spellings. Unlike in
%   MATLAB:
%   - Every operator is element-wise, and powers group from the right.
%   - ~ binds more loosely than a comparison, and a number is not a condition.
%   - mod and % take the dividend's sign, as rem does.
%   - Integers compute as int64, where overflow raises ridge:data. With floats they give double.
%   - sum, mean, min and max of one argument reduce all its elements.
%   - Nothing is complex: sqrt(-1) is NaN.
%
%   Example:
%     distance = ridge.evaluate('sqrt(x.^2 + y.^2)', 'x', 1:4, 'y', (1:3).');
%
%   See also RIDGE.CONFIGURE.
if nargin < 1
    error('ridge:argument', 'the usage is ridge.evaluate(EXPRESSION, NAME, VALUE, ...)');
end
expression = ridge.internal.as_char(expression);
if ~ischar(expression) || size(expression, 1) > 1
    error('ridge:argument', 'the expression must be one line of text');
end
pairs = ridge.internal.as_pairs(varargin);
variables = struct();
unused = {};
for i = 1:2:numel(pairs)
    name = ridge.internal.as_char(pairs{i});
    if ~isvarname(name)
        error('ridge:argument', 'argument %d must be a variable''s name', i + 1);
    elseif isfield(variables, name)
        error('ridge:argument', '%s is given twice', name);
    end
    if isempty(regexp(expression, ['(?<!\w)' name '(?!\w|\s*\()'], 'once'))
        unused{end + 1} = name;
        variables.(name) = [];  % The name alone, for a misspelt one to get its suggestion.
    else
        variables.(name) = ridge.internal.as_array(name, pairs{i + 1}, 8);
    end
end
% Each keeps its length, so that a message's column is right.
text = regexprep(expression, {'\.([*/])', '\.\^', '~='}, {' $1', '**', '!='});
[result, is_logical] = ridge.internal.ridgeline('map', struct(), text, variables);
if ~isempty(unused) && ~isstruct(varargin{1})
    error('ridge:argument', '%s is given, but the expression does not use it', unused{1});
elseif is_logical
    result = logical(result);
end
end
