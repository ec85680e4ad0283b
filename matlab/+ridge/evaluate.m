function varargout = evaluate(expression, varargin)
%RIDGE.EVALUATE An expression, a stencil or a reduction over arrays, in one pass.
%   result = ridge.evaluate(EXPRESSION, NAME, VALUE, ...) computes the expression for each element
%   of the named arrays, without temporary arrays. Their sizes expand implicitly.
%   result = ridge.evaluate(EXPRESSION, S) takes the arrays from the fields of the struct S.
%   S may have other fields too, whereas a NAME that the expression lacks is an error.
%
%   u[-1,0] is the neighbour in the row above, 't = a + b; t*t' has a temporary, and '(a, b)' gives
%   two outputs. These names are options, unless the expression has them as variables:
%   'Border'  What lies past the edge: 'zero' (default), 'constant', 'replicate', 'symmetric',
%             'mirror', 'wrap', or 'keep' to leave the edges of an updated array as they are.
%   'Fill'    The value of the constant border.
%   'Update'  The name of the array that the result replaces in a step, or a cell of one for each.
%   'Steps'   How many such steps to take. Default: 1.
%
%   The language is Ridgeline's, with .* ./ .^ and ~= as other spellings. Unlike in
%   MATLAB:
%   - Every operator is element-wise, and powers group from the right.
%   - ~ binds more loosely than a comparison, and a number is not a condition.
%   - mod and % take the dividend's sign, as rem does.
%   - Integers compute as int64, where overflow raises ridge:data. With floats they give double.
%   - sum, mean, min and the like reduce all the elements. With axis=0 they go down the columns, and
%     keepdims=true gives MATLAB's sizes. Axes, index, argmin and argmax count from 0.
%   - Nothing is complex: sqrt(-1) is NaN.
%
%   Example:
%     distance = ridge.evaluate('sqrt(x.^2 + y.^2)', 'x', 1:4, 'y', (1:3).');
%     smooth = ridge.evaluate('(u[-1,0] + u[1,0] + u[0,-1] + u[0,1]) / 4', 'u', magic(5), ...
%                             'Border', 'keep', 'Update', 'u', 'Steps', 100);
%
%   See also RIDGE.CONFIGURE.
if nargin < 1
    error('ridge:argument', 'the usage is ridge.evaluate(EXPRESSION, NAME, VALUE, ...)');
end
expression = ridge.internal.as_char(expression);
if ~ischar(expression) || size(expression, 1) > 1
    error('ridge:argument', 'the expression must be one line of text');
end
struct_count = double(~isempty(varargin) && isstruct(varargin{1}));
pairs = ridge.internal.as_pairs(varargin(1:struct_count));
field_count = numel(pairs);
pairs = [pairs, ridge.internal.as_pairs(varargin(1 + struct_count:end))];
[pairs, options] = take_options(expression, pairs, field_count);
variables = struct();
unused = {};
for i = 1:2:numel(pairs)
    name = ridge.internal.as_char(pairs{i});
    if ~isvarname(name)
        error('ridge:argument', 'argument %d must be a variable''s name', i + 1);
    elseif isfield(variables, name)
        error('ridge:argument', '%s is given twice', name);
    end
    if ~mentions(expression, name) && ~any(strcmp(name, options.Update))
        unused(end + 1:end + (i > field_count)) = {name};
        variables.(name) = [];  % The name alone, for a misspelt one to get its suggestion.
    else
        variables.(name) = ridge.internal.as_array(name, pairs{i + 1}, 8);
    end
end
% Each keeps its length, so that a message's column is right.
text = regexprep(expression, {'\.([*/])', '\.\^', '~='}, {' $1', '**', '!='});
[varargout, is_logical] = ridge.internal.ridgeline('map', options, text, variables);
if ~isempty(unused)
    error('ridge:argument', '%s is given, but the expression does not use it', unused{1});
elseif nargout > numel(varargout)
    error('ridge:argument', 'there are %d outputs, but the expression has %d results', ...
          nargout, numel(varargout));
end
varargout(is_logical) = cellfun(@logical, varargout(is_logical), 'UniformOutput', false);
end

function found = mentions(expression, name)
% As a variable, and not as a function or the name of a reduction's option.
expression = regexprep(expression, '(?<!\w)(axis|keepdims|ddof)\s*=(?!=)', '');
found = ~isempty(regexp(expression, ['(?<!\w)' name '(?!\w|\s*\()'], 'once'));
end

function [pairs, options] = take_options(expression, pairs, field_count)
names = {'Border', 'Fill', 'Steps', 'Update'};
is_option = false(size(pairs));
for i = field_count + 1:2:numel(pairs)
    name = ridge.internal.as_char(pairs{i});
    is_option(i:i + 1) = ischar(name) && any(strcmpi(name, names)) && ~mentions(expression, name);
end
options = ridge.internal.read_options(pairs(is_option), names);
pairs = pairs(~is_option);
ridge.internal.refuse_reflect(options.Border);
if ~isempty(options.Update)
    if ~(ischar(options.Update) || iscellstr(options.Update) || isa(options.Update, 'string'))
        error('ridge:argument', 'Update must be a name, or a cell of names');
    end
    options.Update = cellstr(options.Update);
end
end
